<?xml version="1.0" encoding="UTF-8"?>
<BotVersion xmlns="http://soap.sforce.com/2006/04/metadata">
    <fullName>v2</fullName>
    <botDialogs>
        <developerName>Welcome</developerName>
        <label>Welcome</label>
    </botDialogs>
    <conversationDefinitionPlanners>
        <genAiPlannerName>Order_Desk</genAiPlannerName>
    </conversationDefinitionPlanners>
    <conversationVariables>
        <dataType>Text</dataType>
        <description>The signed-in customer</description>
        <developerName>customerId</developerName>
        <label>customerId</label>
        <visibility>External</visibility>
    </conversationVariables>
    <conversationVariables>
        <dataType>Boolean</dataType>
        <description>Whether they have proved who they are</description>
        <developerName>isVerified</developerName>
        <label>isVerified</label>
        <visibility>External</visibility>
    </conversationVariables>
    <conversationVariables>
        <dataType>Text</dataType>
        <description>The order under discussion</description>
        <developerName>lastOrderId</developerName>
        <label>lastOrderId</label>
        <visibility>Internal</visibility>
    </conversationVariables>
    <entryDialog>Welcome</entryDialog>
</BotVersion>

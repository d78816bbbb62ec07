<?xml version="1.0" encoding="UTF-8"?>
<GenAiPlugin xmlns="http://soap.sforce.com/2006/04/metadata">
    <description>Orders that have been placed</description>
    <developerName>Orders</developerName>
    <genAiFunctions>
        <functionName>Get_Order</functionName>
    </genAiFunctions>
    <genAiFunctions>
        <functionName>Cancel_Order</functionName>
    </genAiFunctions>
    <genAiPluginInstructions>
        <description>Look an order up before you change it.</description>
        <developerName>instruction_0</developerName>
        <language>en_US</language>
        <masterLabel>instruction_0</masterLabel>
        <sortOrder>0</sortOrder>
    </genAiPluginInstructions>
    <language>en_US</language>
    <masterLabel>Orders</masterLabel>
    <pluginType>Topic</pluginType>
</GenAiPlugin>

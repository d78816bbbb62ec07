<?xml version="1.0" encoding="UTF-8"?>
<Bot xmlns="http://soap.sforce.com/2006/04/metadata">
    <agentType>EinsteinServiceAgent</agentType>
    <botUser>agent@outfitters.example</botUser>
    <contextVariables>
        <dataType>Text</dataType>
        <description>The language of the conversation</description>
        <developerName>EndUserLanguage</developerName>
        <label>Language</label>
    </contextVariables>
    <label>Outfitters</label>
    <type>ExternalCopilot</type>
</Bot>


    <conversationVariables>
        <dataType>Text</dataType>
        <developerName>{{variable}}</developerName>
        <includeInPrompt>false</includeInPrompt>
        <label>{{variable}}</label>
        <visibility>External</visibility>
    </conversationVariables>

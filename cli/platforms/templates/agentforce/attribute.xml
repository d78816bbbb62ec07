
    <mappingAttributes>
        <label>{{variable}}</label>
        <name>input_{{variable}}</name>
        <parameterName>{{variable}}</parameterName>
        <parameterType>input</parameterType>
    </mappingAttributes>

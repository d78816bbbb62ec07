
    <attributeMappings>
        <attributeName>{{path}}.input_{{variable}}</attributeName>
        <attributeType>CustomPluginFunctionAttribute</attributeType>
        <mappingTargetName>{{variable}}</mappingTargetName>
        <mappingType>Variable</mappingType>
    </attributeMappings>

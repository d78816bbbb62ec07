<?xml version="1.0" encoding="UTF-8"?>
<PermissionSet xmlns="http://soap.sforce.com/2006/04/metadata">
{{accesses}}    <hasActivationRequired>false</hasActivationRequired>
    <label>Mockyard</label>
</PermissionSet>

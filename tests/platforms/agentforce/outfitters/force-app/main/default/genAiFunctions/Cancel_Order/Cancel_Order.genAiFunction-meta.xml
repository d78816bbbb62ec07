<?xml version="1.0" encoding="UTF-8"?>
<GenAiFunction xmlns="http://soap.sforce.com/2006/04/metadata">
    <description>Cancels an order that has not shipped</description>
    <invocationTarget>Cancel_And_Refund</invocationTarget>
    <invocationTargetType>flow</invocationTargetType>
    <isConfirmationRequired>true</isConfirmationRequired>
    <masterLabel>Cancel Order</masterLabel>
</GenAiFunction>

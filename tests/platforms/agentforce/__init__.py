"""A stand-in for a Salesforce org, and sample SFDX projects to deploy to it."""

"""The servers that are compared, each set up to answer the retail mix."""

observe: [main-is-protected] # these rules only
mode: observe # or every rule

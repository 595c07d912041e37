oauth:
  public_url: https://remit.example # where clients reach the gateway
  authorization_servers: [https://login.example]
  scopes: [mcp] # optional; advertised, not checked

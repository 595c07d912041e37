tls:
  cert_file: tls.crt # PEM: the certificate, then its intermediates
  key_file: tls.key # PEM, with no passphrase
  listeners: [main, admin] # the default; add health if the probes use HTTPS

hosts:
  commands:
    terraform plan: { access: read }
    make deploy: { access: destructive, remote: true } # counts for unstated-write

policy:
  bundle: https://policies.example/bundle.tar.gz
  public_key_file: policy.pub

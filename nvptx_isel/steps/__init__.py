"""The steps between source text and PTX. Each takes and returns frozen values; `pipeline` orders them."""

"""The verifier. It knows the modelling language and nothing of gateways."""

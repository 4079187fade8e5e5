"""Makes the models of the catalog, their variants and their inputs."""

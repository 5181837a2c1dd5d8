"""Pulls images, and builds the Dockerfiles that are not plain, with Buildah."""

"""Pulls and pushes images, and builds the Dockerfiles that are not plain, with Buildah."""

apiVersion: v2
name: notes
description: A web page with a volume and an Ingress
version: 0.1.0

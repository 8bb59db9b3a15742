apiVersion: v2
name: fission-ts
description: Self-hosted serverless functions with millisecond cold starts
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: '>=1.27.0-0'
keywords: [serverless, functions, faas]

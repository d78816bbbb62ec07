apiVersion: v2
name: mockyard
description: Hosts mock environments for AI agents
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.27.0-0"

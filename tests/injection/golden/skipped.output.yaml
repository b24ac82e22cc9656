apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Pod
    metadata: {name: opted-out, labels: {app: support-bot, likewise.dev/inject: "false"}}
    spec: {containers: [{name: bot, image: "shop/bot:1"}]}
  - apiVersion: v1
    kind: Pod
    metadata: {name: on-the-node, labels: {app: support-bot}}
    spec: {hostNetwork: true, containers: [{name: bot, image: "shop/bot:1"}]}
  - apiVersion: v1
    kind: Pod
    metadata: {name: another-app, labels: {app: till}}
    spec: {containers: [{name: till, image: "shop/till:1"}]}
  - apiVersion: v1
    kind: Pod
    metadata: {name: elsewhere, namespace: office, labels: {app: support-bot}}
    spec: {containers: [{name: bot, image: "shop/bot:1"}]}

$schema: https://json-schema.org/draft/2020-12/schema
description: The keys of farm.yaml
type: object
required: [model, events, trigger, shards]
additionalProperties: false
properties:
  model: { type: string, minLength: 1 }
  events: { type: array, minItems: 1, items: { type: string, minLength: 1 } }
  columns: { type: [string, integer] }
  labels: { type: [string, integer] }
  weights: { type: [string, integer] }
  raw: { type: boolean, default: false }
  settings: { type: string, minLength: 1 }
  trigger: { type: string, minLength: 1 }
  shards: { type: integer, minimum: 1, maximum: 100000 }
  public: { type: boolean, default: false }
  threads: { type: integer, minimum: 1, default: 4 }
  phaze: { type: string, minLength: 1, default: phaze }

# The demo corpus and a tiny model. It shows that the notebooks run, and nothing about the methods.
profile: smoke

summaries: data/demo/duc
documents: 6
similarity: cosine
edges: [1, 2, null]
skews: [0, -1]
presets: [default, lexrank]

timelines: data/demo/crest
model: google/flan-t5-small
context: 1024
tasks: 1
articles: 1
retrieved: 1
trials: 1
cascade_tasks: 1

quick: [cosine]
language_models: [google/flan-t5-small]
sampled: 1

quality_from: null
growing: Harbour_bridge
sizes: [2, 4]

ordinary: data/demo/crest
folds: false
ablations: {no retellings: [retold]}
tuning: data/demo/milestones.jsonl

milestones: data/demo/milestones.jsonl
editor_model: google/flan-t5-small
editor_context: 8192
shortlist: ctls.methods.cascade.method:cascade

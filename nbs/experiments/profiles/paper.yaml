# The papers' full grid. Serve the model first, as docs/experiments.md describes.
profile: paper

summaries: duc2006

timelines: crest
model: meta-llama/Llama-3.1-8B-Instruct
base_url: http://127.0.0.1:8000/v1
context: 131072
tasks: null
articles: null
oracle: null
retrieved: 90
trials: 3

language_models: [meta-llama/Llama-3.1-8B-Instruct]
sampled: null

quality_from: null

editor_model: meta-llama/Llama-3.1-8B-Instruct
editor_base_url: http://127.0.0.1:8000/v1

# The demo corpus and a tiny model. It shows that the notebooks run, and nothing about the methods.
profile: smoke
summaries: data/demo/duc
documents: 10
similarity: cosine
edges: [1, 2, null]
timelines: data/demo/crest
model: HuggingFaceTB/SmolLM2-135M-Instruct
tasks: 1
articles: 2
trials: 1

# The real benchmarks, with a small local language model on a small subset. These are the notebooks' own defaults.
profile: laptop
summaries: duc2006
timelines: crest
model: HuggingFaceTB/SmolLM2-1.7B-Instruct

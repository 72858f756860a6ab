"""Language models with random weights, small enough to build in a test."""

WORDS = "<pad> <end> <unk> <user> <model> Yes No the bridge is shut open today a court ferry and was not".split()  # noqa: SIM905
CHAT = "{% for message in messages %}<user> {{ message.content }} {% endfor %}<model>"
_SIZES = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
_KINDS = {
    "llama": {**_SIZES, "num_key_value_heads": 2, "initializer_range": 0.5},
    "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 4, "n_positions": 64, "initializer_range": 0.5},
    "mistral": {**_SIZES, "num_key_value_heads": 2, "initializer_range": 0.5, "sliding_window": 4},
    "bert": {**_SIZES, "initializer_range": 0.5},
    "t5": {"d_model": 32, "d_ff": 64, "d_kv": 8, "num_layers": 2, "initializer_factor": 5.0},
}


def save_tiny_model(folder, kind="llama", seed=0):
    """Write a model of that architecture to `folder`, with a tokenizer of whole words, and return its name."""
    import torch
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import AutoConfig, AutoModel, AutoModelForCausalLM, AutoModelForSeq2SeqLM, PreTrainedTokenizerFast

    words = Tokenizer(models.WordLevel({word: number for number, word in enumerate(WORDS)}, unk_token="<unk>"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>", eos_token="<end>")
    tokenizer.chat_template = CHAT if kind == "llama" else None
    tokenizer.save_pretrained(folder)
    ids = {"pad_token_id": 0, "eos_token_id": 1, "bos_token_id": 0, "decoder_start_token_id": 0}
    config = AutoConfig.for_model(kind, vocab_size=len(WORDS), **ids, **_KINDS[kind])
    torch.manual_seed(seed)
    {"t5": AutoModelForSeq2SeqLM, "bert": AutoModel}.get(kind, AutoModelForCausalLM).from_config(
        config
    ).save_pretrained(folder)
    return str(folder)

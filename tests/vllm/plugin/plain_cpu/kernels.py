"""The operations of `vllm._cpu_ops` that greedy decoding calls.

A batch's tokens lie end to end, and `starts` says where each request's begin. `requests` gives each one's row in the
tensors that outlive the batch.
"""

from itertools import pairwise

import torch
from torch.nn.functional import scaled_dot_product_attention

__all__ = [
    "combine_sampled_and_draft_tokens_cpu",
    "compute_slot_mapping_cpu",
    "cpu_attention_with_kv_cache",
    "cpu_attn_get_scheduler_metadata",
    "cpu_attn_reshape_and_cache",
    "gather_block_table_cpu",
    "gumbel_sample_cpu",
    "post_update_cpu",
    "prepare_pos_seq_lens_cpu",
    "prepare_prefill_inputs_cpu",
]


def _spans(requests, starts):
    return zip(requests.tolist(), pairwise(starts.tolist()), strict=False)


def prepare_prefill_inputs_cpu(input_ids, _next_tokens, requests, starts, all_ids, prompt_lengths, computed):
    for request, (start, end) in _spans(requests, starts):
        if (done := computed[request]) < prompt_lengths[request]:
            input_ids[start:end] = all_ids[request, done : done + end - start]


def prepare_pos_seq_lens_cpu(requests, starts, computed, positions, lengths):
    lengths.zero_()
    for row, (request, (start, end)) in enumerate(_spans(requests, starts)):
        lengths[row] = computed[request] + end - start
        positions[start:end] = computed[request] + torch.arange(end - start)


def combine_sampled_and_draft_tokens_cpu(input_ids, requests, last_sampled, starts, lengths, prompt_lengths, *_drafts):
    """Feeds each request its last token, and returns where logits are wanted."""
    last = starts[1 : len(requests) + 1].long() - 1
    is_decoding = lengths[: len(requests)] > prompt_lengths[requests]
    input_ids[last[is_decoding]] = last_sampled.flatten()[requests[is_decoding]].to(input_ids.dtype)
    return last


def gather_block_table_cpu(block_table, output, requests, *_sizes):
    output[: len(requests)] = block_table[requests]


def compute_slot_mapping_cpu(block_table, slots, requests, starts, positions, block_size, _enabled, padding):
    slots.fill_(padding)
    for request, (start, end) in _spans(requests, starts):
        own = positions[start:end]
        slots[start:end] = block_table[request, own // block_size] * block_size + own % block_size


def cpu_attn_get_scheduler_metadata(**_shapes):
    """Only the compiled attention has work to share out."""


def cpu_attn_reshape_and_cache(keys, values, key_cache, value_cache, slots, _isa, **_scales):
    """The caches are `[blocks, heads, block size, dim]`."""
    blocks, offsets = slots // key_cache.shape[2], slots % key_cache.shape[2]
    key_cache[blocks, :, offsets], value_cache[blocks, :, offsets] = keys, values


def cpu_attention_with_kv_cache(
    *, query, key_cache, value_cache, output, query_start_loc, seq_lens, scale, block_table, **_
):
    for row, (length, (start, end)) in enumerate(_spans(seq_lens, query_start_loc)):
        blocks = block_table[row, : -(-length // key_cache.shape[2])]
        keys, values = (cache[blocks].transpose(0, 1).flatten(1, 2)[:, :length] for cache in (key_cache, value_cache))
        causal = torch.arange(length) <= torch.arange(length - (end - start), length)[:, None]
        rows = query[start:end].transpose(0, 1)
        attended = scaled_dot_product_attention(
            rows[None], keys[None], values[None], causal, scale=scale, enable_gqa=True
        )
        output[start:end] = attended[0].transpose(0, 1)


def gumbel_sample_cpu(logits, requests, temperatures, *_randomness):
    assert not temperatures[requests].any(), "Only greedy decoding is supported."
    return logits.argmax(-1)


def post_update_cpu(requests, computed, last_sampled, _counts, sampled, n_sampled, _rejected, starts, all_ids, lengths):
    for row, (request, (start, end)) in enumerate(_spans(requests, starts)):
        computed[request] += end - start
        if n_sampled[row]:
            last_sampled[request] = all_ids[request, lengths[request]] = sampled[row, 0]
            lengths[request] += 1

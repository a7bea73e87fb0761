"""Ways to spoil a tree of values or a text."""

import re

import numpy as np

ODD = [None, -1, 0, 2**70, 0.5, "x", [], [[1]], {}, True]
ODD_TEXT = [
    *(bytes([byte]) for byte in b"\"',;\t\n\r\0 .e=-[]{}<>&$\\\xff"),
    *b"1e999 nan inf -0 1e-320 99999999999999999999 true 1979-05-27 [] {} '' 1.5 -1".split(),
    *(b"", "\u202e\u00e9\ufeff".encode()),
]


def places(tree):
    for key in tree if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from places(tree[key])


def spoilt_array(random, value):
    value = value.copy()
    huge = -1e30 if value.dtype == np.float32 else -1e300
    odd = [np.nan, np.inf, huge, -1] if value.dtype.kind == "f" else [0, 1, 7]
    odd += [np.iinfo(value.dtype).max] if value.dtype.kind in "iu" else []
    value.flat[random.randrange(value.size)] = random.choice([*odd, random.choice(value.flat)])
    return random.choice([value, value, value, value[1:], value.astype(bool), value[None]])


def spoil_tree(random, root, odd=ODD):
    tree, key = random.choice(list(places(root)))
    value = tree[key]
    if isinstance(value, np.ndarray) and value.size and value.ndim and random.random() < 0.9:
        tree[key] = spoilt_array(random, value)
    elif type(value) is int and random.random() < 0.5:
        tree[key] += random.choice([-2, -1, 1, 2])
    elif random.random() < 0.1:
        del tree[key]
    else:
        tree[key] = random.choice(odd)


def spoilt_bytes(random, data):
    tokens = re.findall(rb"[\w.]+|\W", data)
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(tokens))
        tokens[at] = random.choice(random.choice([ODD_TEXT, ODD_TEXT, tokens]))
    return b"".join(tokens[: at + 1] if random.random() < 0.05 else tokens)

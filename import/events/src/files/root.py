"""Streams a ROOT file's TTrees and RNTuples to phaze, in the messages that remote.rs and root.rs describe."""

import bisect
import json
import signal
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import awkward as ak
import numpy as np
import uproot

# The entries that are read at a time, unless a basket or a cluster is longer, and the values that are sent at a time.
STEP = 1 << 16
BLOCK = 1 << 17
# The processor time for one step. A damaged file may make no progress.
SECONDS = 120


@dataclass
class Leaf:
    """A column: its branch or top field, the fields below that, and what an entry holds."""

    top: str
    fields: list[str]
    kind: str
    ragged: bool
    shape: list[int]


def leaves(top: str, kind: Any, fields: list[str], ragged: bool, shape: list[int]) -> Iterator[Leaf]:
    """The columns in an entry of this Awkward type. Only the outermost axis may vary in length."""
    if kind.parameter("__array__") in ("string", "bytestring"):
        yield Leaf(top, fields, "Unreadable" if ragged or shape else "Text", False, [])
    elif isinstance(kind, ak.types.RecordType) and kind.fields:
        for field, content in zip(kind.fields, kind.contents, strict=True):
            yield from leaves(top, content, [*fields, field], ragged, shape)
    elif isinstance(kind, ak.types.ListType) and not ragged and not shape:
        yield from leaves(top, kind.content, fields, True, shape)
    elif isinstance(kind, ak.types.RegularType) and kind.size > 0:
        yield from leaves(top, kind.content, fields, ragged, [*shape, kind.size])
    elif isinstance(kind, ak.types.NumpyType) and np.dtype(kind.primitive).kind in "biuf":
        yield Leaf(top, fields, "Feature", ragged, shape)
    else:
        yield Leaf(top, fields, "Unreadable", False, [])


class Tree:
    """A TTree."""

    def __init__(self, tree: Any) -> None:
        self.tree, self.ordered = tree, True
        self.branches = [branch for branch in tree.itervalues() if not branch.branches]
        self.leaves: list[Leaf] = []
        self.owners: list[Any] = []
        for branch in self.branches:
            try:
                found = list(leaves(branch.name, branch.interpretation.awkward_form(tree.file).type, [], False, []))
            except Exception:  # noqa: BLE001 - uproot has many ways to say that it cannot interpret a C++ class.
                found = [Leaf(branch.name, [], "Unreadable", False, [])]
            self.leaves += found
            self.owners += [branch] * len(found)

    def ends(self, chosen: list[int]) -> list[list[int]]:
        """For each chosen leaf, the entries at which its baskets end."""
        return [self.owners[index].entry_offsets for index in chosen]

    def read(self, chosen: list[int], start: int, stop: int) -> list[Any]:
        """The entries of the chosen leaves' branches."""
        return [self.owners[index].array(entry_start=start, entry_stop=stop) for index in chosen]


class NTuple:
    """An RNTuple."""

    def __init__(self, tree: Any) -> None:
        self.tree = tree
        entry = tree.to_akform()[0].type
        # uproot sorts the fields of a dictionary, so an alphabetical order may not be the author's.
        self.ordered = len(entry.fields) < 2 or entry.fields != sorted(entry.fields)
        tops = zip(entry.fields, entry.contents, strict=True)
        self.leaves = [leaf for top, kind in tops for leaf in leaves(top, kind, [], False, [])]

    def ends(self, _chosen: list[int]) -> list[list[int]]:
        """The entries at which the clusters end."""
        return [[cluster.num_first_entry + cluster.num_entries for cluster in self.tree.cluster_summaries]]

    def read(self, chosen: list[int], start: int, stop: int) -> list[Any]:
        """The entries of the chosen leaves' top fields."""
        paths = {".".join([self.leaves[index].top, *self.leaves[index].fields]) for index in chosen}
        arrays = self.tree.arrays(filter_name=lambda path: path in paths, entry_start=start, entry_stop=stop)
        return [arrays[self.leaves[index].top] for index in chosen]


class Column:
    """Some entries of a leaf of numbers, and where the wanted elements of each go in a row."""

    def __init__(self, leaf: Leaf, array: Any, places: list[tuple[int, int]]) -> None:
        self.positions, self.elements = np.array(places).T
        self.offsets = None
        if leaf.ragged:
            self.offsets = np.append(0, np.cumsum(ak.to_numpy(ak.num(array)))) * int(np.prod(leaf.shape))
            # The last value pads short lists.
            self.values = np.append(ak.to_numpy(ak.flatten(array)), np.zeros(1, bool))
        else:
            self.values = ak.to_numpy(array).reshape(len(array), -1)

    def fill(self, block: np.ndarray, start: int) -> None:
        """Writes the entries from `start` on into the rows of `block`."""
        stop = start + len(block)
        if self.offsets is not None:
            indices = self.offsets[start:stop, None] + self.elements
            block[:, self.positions] = self.values[
                np.where(indices < self.offsets[start + 1 : stop + 1, None], indices, -1)
            ]
        elif len(self.positions) == 1:
            block[:, self.positions[0]] = self.values[start:stop, self.elements[0]]
        else:
            block[:, self.positions] = self.values[start:stop, self.elements]


def send(message: object, numbers: np.ndarray | None = None) -> None:
    """Sends one message, and allows time for the next."""
    sys.stdout.buffer.write(json.dumps(message).encode() + b"\n")
    if numbers is not None:
        sys.stdout.buffer.write(numbers.data)
    sys.stdout.buffer.flush()
    signal.setitimer(signal.ITIMER_PROF, SECONDS)


def stream(tree: Tree | NTuple, numbers: list[list[int]], text: int | None) -> None:
    """Sends every entry of `numbers`, each a leaf and an element of it, and of the leaf `text`."""
    places: dict[int, list[tuple[int, int]]] = {}
    for position, (leaf, element) in enumerate(numbers):
        places.setdefault(leaf, []).append((position, element))
    chosen = [*places] if text is None else [*places, text]
    ends, total, start = tree.ends(chosen), tree.tree.num_entries, 0
    rows = max(16, BLOCK // max(1, len(numbers)))
    step = min(STEP, 64 * rows)
    while start < total:
        # A step ends with a basket, so that none is unpacked again and again.
        stop = min(total, max(each[min(bisect.bisect_left(each, start + step), len(each) - 1)] for each in ends))
        arrays = dict(zip(chosen, tree.read(chosen, start, stop), strict=True))
        for index in chosen:
            for field in tree.leaves[index].fields:
                arrays[index] = arrays[index][field]
        if stop <= start or any(len(array) != stop - start for array in arrays.values()):
            raise ValueError("a branch is shorter than its tree")
        columns = [Column(tree.leaves[index], arrays[index], wanted) for index, wanted in places.items()]
        for at in range(0, stop - start, rows):
            block = np.empty((min(rows, stop - start - at), len(numbers)))
            for column in columns:
                column.fill(block, at)
            texts = [] if text is None else arrays[text][at : at + rows].to_list()
            send({"Ok": {"rows": len(block), "texts": texts}}, block if numbers else None)
        start = stop
    send({"Ok": {"rows": 0, "texts": []}})


def main() -> None:
    """Lists the file's trees, and streams the one that is asked for."""
    signal.setitimer(signal.ITIMER_PROF, SECONDS)
    file = uproot.open({sys.argv[1]: None}, handler=uproot.MultithreadedFileSource, array_cache=None, use_threads=False)
    kinds: dict[str, type[Tree | NTuple]] = {"TTree": Tree, "TNtuple": Tree, "TNtupleD": Tree, "ROOT::RNTuple": NTuple}
    trees = {path: kinds[kind](file[path]) for path, kind in file.classnames(cycle=False).items() if kind in kinds}
    listing = [
        {
            "path": path,
            "rows": int(tree.tree.num_entries),
            "ordered": tree.ordered,
            "leaves": [asdict(leaf) for leaf in tree.leaves],
        }
        for path, tree in trees.items()
    ]
    send({"Ok": listing})
    request = json.loads(sys.stdin.readline())
    stream(trees[request["tree"]], request["numbers"], request["text"])


if __name__ == "__main__":
    try:
        main()
    except Exception as error:  # noqa: BLE001 - whatever uproot raises is a fault of the file.
        send({"Err": f"uproot cannot read it ({' '.join(str(error).split())[:200]}); is it damaged or cut short?"})

"""Prints restride's thread count in this process, and in a DataLoader worker of each kind."""

from torch.utils.data import DataLoader

import restride


def count(_):
    return restride.get_num_threads()


if __name__ == "__main__":
    print(f"main={count(None)}")
    for method in ("fork", "spawn"):
        (threads,) = DataLoader([0], collate_fn=count, num_workers=1, multiprocessing_context=method)
        print(f"{method}={threads}")

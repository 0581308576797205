"""A program for hosts that have no git: `clone.py URL BRANCH FOLDER` writes out the files of one commit.

It runs as a process of its own, so that it can be stopped, and so it imports nothing of ours.
"""

import os
import socket
import sys
from collections.abc import Mapping
from functools import partial
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies

from dulwich.client import GitClient, default_urllib3_manager, get_transport_and_path, get_transport_and_path_from_url
from dulwich.config import StackedConfig
from dulwich.index import build_index_from_tree
from dulwich.objects import ObjectID
from dulwich.objectspec import parse_commit
from dulwich.refs import Ref
from dulwich.repo import Repo


def _as_visitor(url: str, route: str) -> tuple[GitClient, str]:
    """With none of the user's git settings, and following no redirect."""
    if route == "proxy":  # in the one spelling that the library prefers
        os.environ.update(https_proxy=getproxies()[urlsplit(url).scheme], no_proxy="")
    else:
        os.environ["no_proxy"] = "*"
    if route not in ("proxy", ""):
        look_up = socket.getaddrinfo

        def pinned(_: object, *rest: Any, **options: Any) -> list[Any]:
            return [found for address in route.split(",") for found in look_up(address, *rest, **options)]

        socket.getaddrinfo = pinned  # type: ignore[assignment]
    pool: Any = default_urllib3_manager(None, base_url=url)
    pool.urlopen = partial(pool.urlopen, redirect=False)
    return get_transport_and_path_from_url(url, pool_manager=pool)


def clone(url: str, branch: str, folder: str, route: str | None = None) -> None:
    """With a `route` it goes as a visitor: by "proxy", to these comma-separated addresses alone, or else directly."""
    names = [f"refs/heads/{branch}", f"refs/tags/{branch}"] if branch else ["HEAD"]
    wanted: list[ObjectID] = []

    def choose(refs: Mapping[Ref, ObjectID], depth: int | None = None) -> list[ObjectID]:
        wanted[:] = [found for name in names if (found := refs.get(Ref(name.encode())))][:1]
        return wanted

    if route is None:
        ssh = os.environ.get("GIT_SSH_COMMAND")
        client, path = get_transport_and_path(url, config=StackedConfig.default(), ssh_command=ssh)
    else:
        client, path = _as_visitor(url, route)
    with Repo.init(folder) as repository:
        client.fetch(path, repository, choose, depth=1)
        if not wanted:
            raise LookupError(f"it has no branch or tag {branch}" if branch else "it has no default branch")
        tree = parse_commit(repository, wanted[0]).tree
        build_index_from_tree(folder, repository.index_path(), repository.object_store, tree)


if __name__ == "__main__":
    try:
        clone(*sys.argv[1:])
    except Exception as error:  # the library's, the network's and the disk's
        sys.exit(f"fatal: {str(error) or type(error).__name__}")

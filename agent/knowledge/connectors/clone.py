"""A program for hosts that have no git: `clone.py URL BRANCH FOLDER` writes out the files of one commit.

It runs as a process of its own, so that it can be stopped, and so it imports nothing of ours.
"""

import os
import sys
from collections.abc import Mapping

from dulwich.client import get_transport_and_path
from dulwich.config import StackedConfig
from dulwich.index import build_index_from_tree
from dulwich.objects import ObjectID
from dulwich.objectspec import parse_commit
from dulwich.refs import Ref
from dulwich.repo import Repo


def clone(url: str, branch: str, folder: str) -> None:
    names = [f"refs/heads/{branch}", f"refs/tags/{branch}"] if branch else ["HEAD"]
    wanted: list[ObjectID] = []

    def choose(refs: Mapping[Ref, ObjectID], depth: int | None = None) -> list[ObjectID]:
        wanted[:] = [found for name in names if (found := refs.get(Ref(name.encode())))][:1]
        return wanted

    ssh = os.environ.get("GIT_SSH_COMMAND")
    client, path = get_transport_and_path(url, config=StackedConfig.default(), ssh_command=ssh)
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

"""Sends a release to the Hub, or writes it to disk. Both yield lines that say what was done."""

from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path

from huggingface_hub import (
    CommitOperationAdd,
    CommitOperationDelete,
    HfApi,
    SpaceHardware,
    get_token,
)
from huggingface_hub.errors import HfHubHTTPError

from dq.errors import DqError, InputError
from dq.hub.release import Release, Repo
from dq.models.store import GRAPHS, MODEL_NAMES, ONNX_FOLDER
from dq.staging import staged

_WAYS_OUT = {
    401: "The token is not valid. Set HF_TOKEN, or run `hf auth login`.",
    402: "That needs a paid plan. For a Space, try --hardware zero-a10g.",
    403: "Use a token that may write to this namespace.",
}


def write(release: Release, out: Path) -> Iterator[str]:
    """No commit exists yet, so the Space's pins name the models' main branches."""
    space = release.space(dict.fromkeys(MODEL_NAMES, "main"))
    repos = [*release.models().values(), release.dataset(), space]
    files = {f"{repo.name}/{path}": data for repo in repos for path, data in repo.files.items()}
    with staged(out, list(files)) as scratch:
        for name, content in files.items():
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).write_bytes(content)
        for name in files:  # Only now, since `--models` would take an empty folder for a model.
            (out / name).parent.mkdir(parents=True, exist_ok=True)
    for repo in repos:
        yield f"{out / repo.name}: wrote {repo.size}"


class Uploader:
    """Each repo gets at most one commit, of the files that differ. So a run can be repeated."""

    def __init__(self, private: bool = False, hardware: str | None = None) -> None:
        kinds = [kind.value for kind in SpaceHardware]
        if hardware and hardware not in kinds:
            raise InputError(f"{hardware} is no Space hardware. Choose from {', '.join(kinds)}.")
        if not (token := get_token()):
            raise InputError(
                "There is no Hugging Face token. Set HF_TOKEN to one that may write, "
                "or run `hf auth login`."
            )
        self._token, self._api = token, HfApi(token=token)
        self._private, self._hardware = private, SpaceHardware(hardware) if hardware else None

    def publish(self, release: Release) -> Iterator[str]:
        """The Space goes last, so that it never names a commit that is not there."""
        models, dataset = release.models(), release.dataset()
        revisions = dict.fromkeys(MODEL_NAMES, "main")
        # Before any file leaves, every repo is built, and known to be private if that was asked.
        for repo in (*models.values(), dataset, release.space(revisions)):
            self._create(release.repo_id(repo.name), repo)
        for name, repo in models.items():
            revisions[name], line = self._commit(release.repo_id(repo.name), repo)
            yield line
        for repo in (dataset, release.space(revisions)):
            yield self._commit(release.repo_id(repo.name), repo)[1]
        if self._private:
            yield "The Space needs a secret named HF_TOKEN that may read the private models."

    def _create(self, repo_id: str, repo: Repo) -> None:
        is_space = repo.kind == "space"
        with self._explained(repo_id):
            self._api.create_repo(
                repo_id,
                repo_type=repo.kind,
                private=self._private or None,
                exist_ok=True,
                space_sdk="gradio" if is_space else None,
                space_hardware=self._hardware if is_space else None,
            )
            is_private = self._api.repo_info(repo_id, repo_type=repo.kind).private
        if self._private and is_private is False:
            raise InputError(
                f"{repo_id} exists and is public, so nothing was uploaded. Make it private in its "
                "settings, or leave out --private."
            )

    def _commit(self, repo_id: str, repo: Repo) -> tuple[str, str]:
        """The commit that holds `repo`, and a line for the user."""
        with self._explained(repo_id):
            head = str(self._api.repo_info(repo_id, repo_type=repo.kind).sha)
            there = self._api.list_repo_files(repo_id, revision=head, repo_type=repo.kind)
            ours = "dq/*" if repo.kind == "space" else f"{ONNX_FOLDER}/{GRAPHS}"
            stale = [path for path in there if fnmatch(path, ours) and path not in repo.files]
            added = map(CommitOperationAdd, repo.files, repo.files.values())
            # It leaves out the files that have not changed, and makes no commit if none is left.
            commit = self._api.create_commit(
                repo_id,
                [*added, *map(CommitOperationDelete, stale)],
                commit_message=f"Publish {repo.name}",
                repo_type=repo.kind,
                parent_commit=head,
            )
        if commit.oid == head:
            return head, f"{repo_id}: unchanged at {head[:7]}"
        deleted = f", deleted {', '.join(stale)}" if stale else ""
        return commit.oid, f"{repo_id}: published {repo.size}{deleted}; {commit.commit_url}"

    @contextmanager
    def _explained(self, repo_id: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Those of the client, its HTTP library and Xet share no base.
            cause, way_out = str(error), "Run this again to finish."
            if isinstance(error, HfHubHTTPError):
                status = error.response.status_code
                cause = f"{status} {error.server_message or error.response.reason_phrase}"
                way_out = _WAYS_OUT.get(status, way_out)
            cause = " ".join(cause.replace(self._token, "***").split())
            raise DqError(f"Could not publish {repo_id} ({cause}). {way_out}") from None

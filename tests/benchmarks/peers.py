"""The environment that holds the peers. Everything measured runs in it, so all share the same libraries."""

import compileall
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).parents[2]
PEERS = (
    "fastapi-mcp-neo[mcp]==0.19.0",
    "fastmcp-slim[server,client,code-mode]==4.2.12",
    "python-multipart",
    "opentelemetry-sdk",
    "pytest",
    "trustme",
)
MESH = ("@omnigraph/openapi@0.112.4", "graphql-yoga@6.2.0", "@envelop/graphql-jit@11.2.1", "graphql@16.16.0")
ENVIRONMENT = Path(os.environ.get("BENCHMARK_ENV", Path.home() / ".cache/gqlmcp/benchmark")).absolute()


def peer_python():
    """The interpreter of an environment with this checkout and the peers, installed on first use."""
    python, stamp = ENVIRONMENT / "bin/python", ENVIRONMENT / "installed.txt"
    wanted = "\n".join((*PEERS, str(ROOT), (ROOT / "pyproject.toml").read_text()))
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing the peers into {ENVIRONMENT}", file=sys.stderr)
        venv.create(ENVIRONMENT, with_pip=True, symlinks=True)
        subprocess.run(
            [python, "-m", "pip", "install", "-q", "-e", ROOT, *PEERS], check=True, stdout=sys.stderr
        )
        stamp.write_text(wanted)
    # As pip did for the peers. An editable install has no byte code where Python may not write it.
    compileall.compile_dir(ROOT / "gqlmcp", quiet=1)
    return python


def run_beside_peers(module):
    """Run `python -m MODULE` again in the peers' environment, unless this is it."""
    if Path(sys.prefix).resolve() != ENVIRONMENT.resolve():
        python = peer_python()
        os.chdir(ROOT)
        os.execv(python, [python, "-m", module, *sys.argv[1:]])
    os.environ["GQLMCP_PYTHON"] = sys.executable  # The checkout's own .venv would otherwise run the apps.


def github_document():
    """GitHub's OpenAPI document (MIT licence), from the npm package that GitHub publishes."""
    file = "node_modules/@octokit/openapi/generated/api.github.com.json"
    shared = Path(os.environ.get("HEAVY_TOOLS", ENVIRONMENT), "npm", file)
    if shared.exists():
        return shared
    return _npm_install("npm", "@octokit/openapi") / file


def mesh_modules():
    return _npm_install("mesh", *MESH) / "node_modules"


def _npm_install(name, *packages):
    folder = ENVIRONMENT / name
    stamp, wanted = folder / "installed.txt", "\n".join(packages)
    if not stamp.exists() or stamp.read_text() != wanted:
        command = ["npm", "install", "--silent", "--prefix", folder, *packages]
        subprocess.run(command, check=True, stdout=sys.stderr)
        stamp.write_text(wanted)
    return folder

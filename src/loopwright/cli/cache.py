"""`loopwright cache`: look at or empty the disk cache."""

from __future__ import annotations

import os

import typer

from loopwright.dispatch.disk import DiskCache, File, cache_folder

app = typer.Typer(help="Look at or empty the cache of machine code.", no_args_is_help=True)


@app.command()
def info() -> None:
    """Show where the cache is and how full it is. LOOPWRIGHT_CACHE_DIR moves it."""
    cache = DiskCache(cache_folder())
    files = cache.files()
    typer.echo(f"folder:  {cache.folder}")
    typer.echo(f"entries: {len(files)} of at most {cache.max_entries}")
    typer.echo(f"size:    {_size(files)} of at most {cache.max_bytes // 2**20} MiB")
    folder = cache.folder.absolute()
    nearest = next(path for path in (folder, *folder.parents) if os.path.exists(path))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        typer.echo("The folder cannot be written, so each process compiles what is not in it.")


@app.command()
def clear() -> None:
    """Remove every entry. Other files in the folder stay."""
    cache = DiskCache(cache_folder())
    removed, left = cache.clear()
    entries = "1 entry" if len(removed) == 1 else f"{len(removed)} entries"
    typer.echo(f"Removed {entries} ({_size(removed)}) from {cache.folder}")
    if left:
        typer.echo(f"error: {len(left)} could not be removed; check the permissions", err=True)
        raise typer.Exit(1)


def _size(files: list[File]) -> str:
    size = sum(file.size for file in files)
    return f"{size / 2**20:.1f} MiB" if size >= 2**20 else f"{size / 2**10:.0f} KiB"

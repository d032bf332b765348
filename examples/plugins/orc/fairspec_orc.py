"""Apache ORC files as a source."""

from fairspec.hooks import hookimpl


def read_orc(request):
    from pyarrow import orc

    return orc.read_table(request.data)


@hookimpl
def fairspec_sources():
    return {".orc": read_orc}

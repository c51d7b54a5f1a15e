"""From HDFS into a table."""

from ..figures import Ratio, Sample, Section
from ..loaders import GZ, STORAGES, Loading, Storage
from ..stage import Contender, Stage
from ..workload import KINDS


def bank(stage: Stage) -> Section:
    workload, contenders = stage.workload("bank"), {}
    for storage in STORAGES:
        loading = Loading(stage, workload, storage)
        contenders[f"{storage}: hbulk"], contenders[f"{storage}: floor"] = with_floor(loading)
        if storage == GZ:
            contenders["GZ: hbulk, creating the table"] = loading.by_hbulk(is_created=False)
            contenders["GZ: LeanWriter + load"] = loading.by_java("lean")
        contenders[f"{storage}: ImportTsv + load"] = loading.by_java("text")
    figures = stage.take_turns(contenders)

    def against(storage: Storage, peer: str, own: str = "hbulk") -> float:
        return figures[f"{storage}: {peer}"].seconds / figures[f"{storage}: {own}"].seconds

    ratios = [
        *(Ratio(f"{one}: times as fast as ImportTsv + load", against(one, "ImportTsv + load")) for one in STORAGES),
        Ratio(
            "GZ: the same when hbulk creates the table", against(GZ, "ImportTsv + load", "hbulk, creating the table")
        ),
        Ratio("GZ: times as fast as LeanWriter + load", against(GZ, "LeanWriter + load")),
        *(Ratio(f"{one}: times the floor", 1 / against(one, "floor")) for one in STORAGES),
    ]
    size = f"{workload.records:,} records of 13 fields ({workload.input_bytes / 1e6:,.0f} MB)"
    return Section("Bank transfers", f"{size} go from HDFS into a table of six regions.", figures, ratios)


def with_floor(loading: Loading) -> tuple[Contender, Contender]:
    """The second writes as many bytes as the first just has."""
    stage, load, written = loading.stage, loading.by_hbulk(), []

    def hbulk(is_last: bool) -> Sample:
        written.append(load(is_last))
        return written[-1]

    def floor(_: bool) -> Sample:
        out, size = f"{stage.hdfs_dir}/{stage.unused_name()}", written[-1].output_bytes
        usage = stage.measure(stage.floor, loading.workload.path, out, str(size))
        stage.cluster.dfs("-rm", "-r", out)
        return Sample(usage, size)

    return hbulk, floor


def workloads(stage: Stage) -> Section:
    loadings = {f"{name}, {one}": Loading(stage, stage.workload(name), one) for one in STORAGES for name in KINDS}
    figures = stage.take_turns({title: loading.by_hbulk() for title, loading in loadings.items()})

    def rate(title: str) -> float:
        return loadings[title].workload.input_bytes / figures[title].seconds

    def size(title: str) -> float:
        return figures[title].output_bytes / loadings[title].bytes_as_hbase_writes_them()

    ratios = [
        *(
            Ratio(f"{title}: share of bank's input bytes a second", rate(title) / rate(f"bank, {one.storage}"))
            for title, one in loadings.items()
            if one.workload.name != "bank"
        ),
        *(Ratio(f"{name}, GZ: times the size of HBase's own files", size(f"{name}, GZ")) for name in KINDS),
    ]
    inputs = (stage.workload(name) for name in KINDS)
    sizes = ", ".join(f"{one.records:,} {one.name} records ({one.input_bytes / 1e6:,.0f} MB)" for one in inputs)
    return Section("The four workloads", f"Each example job goes from HDFS into a table: {sizes}.", figures, ratios)


def puts(stage: Stage) -> Section:
    loading = Loading(stage, stage.workload("bank"))
    figures = stage.take_turns({"hbulk": loading.by_hbulk("--mode", "put"), "ImportTsv": loading.by_java("put")})
    ratio = Ratio("Times as fast as ImportTsv", figures["ImportTsv"].seconds / figures["hbulk"].seconds)
    return Section("Put mode", "The bank transfers, as live writes with the table's durability.", figures, [ratio])

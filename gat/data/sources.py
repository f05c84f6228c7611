"""The public data sets' files: where they come from, and their SHA-256."""

from dataclasses import dataclass, field

PLANETOID_URL = "https://github.com/kimiyoung/planetoid/raw/af6abf468a772cc055bec88c52e4d6f51b7c37e3/data"


@dataclass(frozen=True)
class Source:
    path: str  # under a mirror, and under the downloads folder
    url: str
    sha256: str = ""
    # For an archive that exists in several packings: the accepted hashes of each member instead.
    members: dict[str, tuple[str, ...]] = field(default_factory=dict)


_PLANETOID = {
    "cora": {
        "allx": "9419ba2f26f5c35243db64aba110e0f35a04851609e0dc5433450676ca6b8543",
        "ally": "2b998f5cc7fedc86e7f97ca2498f47a1ffc1462c29e2d578b23bf3f62b6e7d71",
        "graph": "58f13302f39dde8852dad6fe6d15b89b077b6d7f837626bce671ef80344b383d",
        "test.index": "297ce89af2b51a6a194181c7dbe1796c6a1cf9cd9349a88383b1b1e227867875",
        "tx": "b9afbaa4a400df991f6f02ef677e1e44da55ffc04801fd02f9e673987829226a",
        "ty": "41f5ac76596a1699cc33f53084a2419e92961c42bb75f36fc38e616d348532ad",
        "y": "94465c14eb53e04ca262198dcbb2521ee8af60fb3f3d546cd6ca24a511b0e7d1",
    },
    "citeseer": {
        "allx": "2ac30345d95c9ec933a817ee0bdd6a5f077f8c184a20e696910192d534414668",
        "ally": "f704b2d986dde6c2669934de1f3ae5696a6cf9455c0f6b2646a2d135ea0a1c95",
        "graph": "d79a4ef9d3e7169aee8946145f6b7306e35bc79bffad26346cfb94e10e9912a7",
        "test.index": "2af990671580b6b2df5d158d1038f8292e30c9cd821b5453f399659b25b723d4",
        "tx": "539a8906a2da97628d212f2fdd668c109a8b3f0d36574b59e5d3fd5b5303da21",
        "ty": "55e5bd1ba1e733a04598753ad1a8d57957f4b8f89e74519f41f4f4938767e4ce",
        "y": "8ba87e515d8e3ee3cf52f6d2c5b86aa73f11ecad825a808455209ec26cd54924",
    },
    "pubmed": {
        "allx": "508e538e2abdccdd54c4d3e9f49d638b4af7107d85845f66ddea5a5152658b7e",
        "ally": "0c37bbe3b5014ec365e9d393cf4791925e5ed94fb194305d74f064a8d7b50f0e",
        "graph": "5b89f0036ca22909471f1e6558eb42fa06e0c730a577bde5b058b40638f81dc9",
        "test.index": "b101d421688bbaecbd82e8a18f1e282378d6830f3a37666f28ebc47f844341b5",
        "tx": "4eb5f5d0f30f26497eb0ac6ac9719d09c67e284f1ed0385c93f3ef27a671da3d",
        "ty": "ee2e0d4819d9fbcc403689c3bf2e49face401b605932f093bc58ab6461130fdd",
        "y": "e6c807633307a07ed659249006536a147c7999c797f11a2560752990181b41b3",
    },
}

PPI = Source(
    "ppi/ppi.zip",
    "https://snap.stanford.edu/graphsage/ppi.zip",
    members={
        "ppi/ppi-feats.npy": ("953149689098eed72c0154fb40a8fff4e634d34c5ad139c7ae9d601db1cad3d3",),
        "ppi/ppi-class_map.json": ("388d404c24704a29b74940ca64df52ef7dc9affb3cfc96345210bf6aa1e31932",),
        "ppi/ppi-id_map.json": ("5b9f264c242f3078a347f037839105e069739f404fe603c82ca19e2b8e45c04e",),
        "ppi/ppi-G.json": (
            "7b323bbb677de2538c0b4c17d13a1bf691af6e6d76946035b7649c6c2fce3013",  # SNAP's
            "44400e92cc0b282921a5d2be1198c798d0d2e96bf6fff318d3be76179138706a",  # with sorted links
        ),
    },
)

SOURCES: dict[str, list[Source]] = {
    **{
        name: [
            Source(f"planetoid/ind.{name}.{part}", f"{PLANETOID_URL}/ind.{name}.{part}", sha256)
            for part, sha256 in parts.items()
        ]
        for name, parts in _PLANETOID.items()
    },
    "ppi": [PPI],
    "karate": [],
}

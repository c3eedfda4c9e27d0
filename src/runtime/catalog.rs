//! The published checkpoints that Framewire knows, pinned by commit and checksum.

pub struct Published {
    pub name: &'static str,
    pub revision: &'static str,
    pub files: &'static [PublishedFile],
}

pub struct PublishedFile {
    pub name: &'static str,
    pub bytes: u64,
    pub sha256: &'static str,
}

impl Published {
    pub fn find(name: &str) -> Option<&'static Self> {
        CATALOG.iter().find(|published| published.name == name)
    }

    pub fn total_bytes(&self) -> u64 {
        self.files.iter().map(|file| file.bytes).sum()
    }
}

const fn file(name: &'static str, bytes: u64, sha256: &'static str) -> PublishedFile {
    PublishedFile { name, bytes, sha256 }
}

pub const CATALOG: &[Published] = &[
    Published {
        name: "facebook/sam2.1-hiera-tiny",
        revision: "de431c4043854a71d8101e17995dfe596bf101a5",
        files: &[
            file("config.json", 5695, "860aff9751b139d83a4ad7df1e5535416fded533e0ead02625edbefcb9953cce"),
            file("model.safetensors", 155_908_064, "48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7"),
        ],
    },
    Published {
        name: "facebook/detr-resnet-50",
        revision: "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
        files: &[
            file("config.json", 4592, "e7bcf3992363f27717a863f14b193140ad2e41d4338ee012730e58a92cae17e6"),
            file("model.safetensors", 166_587_896, "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81"),
        ],
    },
];

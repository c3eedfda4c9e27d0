//! The published checkpoints that Framewire knows, pinned by commit and checksum.

pub const CONFIG_FILE: &str = "config.json";
pub const WEIGHTS_FILE: &str = "model.safetensors";

pub struct Published<'a> {
    pub name: &'a str,
    pub revision: &'a str,
    pub files: &'a [PublishedFile<'a>],
}

pub struct PublishedFile<'a> {
    pub name: &'a str,
    pub bytes: u64,
    pub sha256: &'a str,
}

impl Published<'_> {
    pub fn find(name: &str) -> Option<&'static Published<'static>> {
        CATALOG.iter().find(|published| published.name == name)
    }

    pub fn total_bytes(&self) -> u64 {
        self.files.iter().map(|file| file.bytes).sum()
    }
}

const fn file(name: &'static str, bytes: u64, sha256: &'static str) -> PublishedFile<'static> {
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
    Published {
        name: "HuggingFaceTB/SmolVLM-256M-Instruct",
        revision: "d039ab0d4b9311b617e8ffec1d06c8464364aeb3",
        files: &[
            file("chat_template.json", 516, "12462caec000542ca1bb73cd0ba25aaf320d90335fc46731fa6a8355ea34bd26"),
            file("config.json", 7353, "b70fb4bfde88df9eeebc9d8ff523733b8bf70d6c9b06c610325960e06ae9db52"),
            file("generation_config.json", 136, "067a2a54e5f87162ecac6e0e911cc4665fc8f7f3324794ecbac0f76badb56636"),
            file("preprocessor_config.json", 486, "6cb6e36d6fcb88ca1502c4a26750715dc3e7dedddc9a8f17b27d8d167d1457e7"),
            file("tokenizer.json", 3_548_256, "5ece781dc8d2b2f3e2f289ca0ae50b17cfc27dd27bfe7971bb8241e0b964331a"),
            file("tokenizer_config.json", 28_336, "8a68fb58021bc3df79d70f3d5fa79d2e709083872be1f6965cc9bcd12f3ba66a"),
            file("model.safetensors", 513_028_808, "74dea5904032e5ae99a2e0eef5179e6ac0f1dedc3ab0c7c2a5d4d387c843203e"),
        ],
    },
];

// What is in each `reeval-lab/NAME` image, whichever way it is made. An image is rebuilt when its recipe changes.
//
//   packages  Debian packages, installed
//   conda     conda-forge packages, by the folder that each goes to
//   unpack    Debian packages, only unpacked into an empty image, without their dependencies
//   finish    a shell script, run at the image's root folder; it uses relative paths, as it may run outside the image

const base = {
  packages: [
    ...['ca-certificates', 'curl', 'wget', 'git', 'procps', 'openssl', 'ripgrep'],
    ...['python3', 'python3-pip', 'python3-venv'],
  ],
  conda: { '/opt/node24': 'nodejs=24' },
  // Links, since conda's bin folder also has an openssl that would hide Debian's.
  finish: 'for name in node npm npx; do ln -s /opt/node24/bin/$name usr/local/bin/$name; done',
}

const SDKS = 'openai@7.83.0 @anthropic-ai/sdk@1.25.0 @google/genai@3.12.0 @grpc/grpc-js@1.14.7'

const clients = {
  packages: [
    ...base.packages,
    ...['python3-requests', 'python3-httpx', 'python3-aiohttp'],
    ...['default-jdk-headless', 'chromium', 'postgresql', 'postgresql-client'],
    ...['openssh-client', 'openssh-server', 'musl-tools'],
  ],
  conda: { ...base.conda, '/opt/node20': 'nodejs=20' },
  finish: [
    base.finish,
    'ln -s /opt/node20/bin/node usr/local/bin/node20',
    `npm install --prefix opt/sdks --ignore-scripts --no-audit --no-package-lock ${SDKS}`,
  ].join('; '),
}

const bare = {
  unpack: ['busybox-static'],
  finish: [
    'mkdir -p bin etc root',
    'mkdir -m 1777 tmp',
    // Debian 13 moved it.
    'if [ -e usr/bin/busybox ]; then mv usr/bin/busybox bin; fi',
    'for name in $(bin/busybox --list); do [ -e "bin/$name" ] || ln -s busybox "bin/$name"; done',
    'echo root:x:0:0:root:/root:/bin/sh > etc/passwd',
    'echo root:x:0: > etc/group',
  ].join('; '),
}

// Like Alpine, it has musl's loader and no glibc. Its busybox is still the static one.
const musl = {
  unpack: [...bare.unpack, 'musl'],
  finish: `${bare.finish}; [ -e lib ] || ln -s usr/lib lib`,
}

export const RECIPES = { base, bare, musl, clients }

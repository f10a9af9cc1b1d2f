# package.sh runs nfpm in a folder that stage.sh has filled. The desktop
# package alone sets the WINDOW_ variables; nfpm drops an empty dependency.
name: ${NAME}
version: ${VERSION}
arch: ${ARCH}
section: devel
maintainer: The KAIWU authors
license: Apache-2.0
description: |-
  ${SUMMARY}
  Nothing runs until you approve it, every attempt works on a private copy of
  the repository inside a sandbox, and your checkout changes only when you
  accept the result.
conflicts: ["${OTHER}"]

contents:
  - { src: bin/kaiwu, dst: /usr/bin/kaiwu }
  - { src: share, dst: /usr/share }
  # rpm removes only the folders that a package lists.
  - { dst: /usr/share/doc/kaiwu, type: dir, packager: rpm }
  - { src: _kaiwu, dst: /usr/share/zsh/site-functions/_kaiwu, packager: rpm }
  - { src: _kaiwu, dst: /usr/share/zsh/vendor-completions/_kaiwu, packager: deb }
  - { src: apparmor-profile, dst: /usr/share/kaiwu/apparmor-profile, packager: deb }
  - { src: allow-sandbox.sh, dst: /usr/share/kaiwu/allow-sandbox.sh, packager: deb }

overrides:
  deb:
    depends:
      - libc6 (>= ${GLIBC})
      - git (>= 1:2.38)
      - bubblewrap
      - socat
      - ripgrep
      - ca-certificates
      - ${WINDOW_DEB}
    recommends: ["${WINDOW_DEB_RECOMMENDS}"]
    replaces: ["${OTHER}"]
    scripts: { postinstall: postinstall.sh, preremove: preremove.sh }
  rpm:
    depends:
      - glibc >= ${GLIBC}
      - git-core >= 2.38
      - bubblewrap
      - socat
      - ripgrep
      - ca-certificates
      - ${WINDOW_RPM_GTK}
      - ${WINDOW_RPM_WEBKIT}
    recommends: ["${WINDOW_RPM_RECOMMENDS}"]

rpm:
  buildhost: localhost

# This repository is its own tap, and the formula builds the tap's copy. See docs/macos.md.
class Cordon < Formula
  desc "Run AI coding agents in disposable virtual machines"
  license "Apache-2.0"
  head "file://#{File.expand_path("..", __dir__)}", using: :git, branch: "main"

  depends_on "meson" => :build
  depends_on "ninja" => :build
  depends_on "pkgconf" => :build
  depends_on "zig" => :build
  depends_on arch: :arm64
  depends_on "e2fsprogs"
  depends_on "git"
  depends_on "glib"
  depends_on "gnupg"
  depends_on "jansson"
  depends_on "libarchive"
  depends_on "libmicrohttpd"
  depends_on "libnghttp2"
  depends_on "libyaml"
  depends_on "llhttp"
  depends_on macos: :ventura
  depends_on "openssl@3"
  depends_on "qemu"
  depends_on "tomlplusplus"

  uses_from_macos "curl"
  uses_from_macos "zlib"

  def install
    # cordon-init runs in the guest, so it is a Linux program. scripts/install supplies the prefix.
    system "meson", "setup", "build", "--wrap-mode=nofallback",
           "-Dguest_cc_arm64=zig cc -target aarch64-linux-musl",
           "-Dguest_cc_amd64=zig cc -target x86_64-linux-musl"
    system "meson", "compile", "-C", "build"
    system "scripts/install", prefix
    libexec.install "build/test-os"
    bash_completion.install share/"bash-completion/completions/cordon"
  end

  def caveats
    <<~EOS
      cordon has never been run on a Mac by its authors. Begin with:
        cordon doctor --report
      Before the first run, name a Debian mirror: see #{opt_share}/doc/cordon/docs/macos.md
    EOS
  end

  # Seatbelt cannot be entered from inside Homebrew's own sandbox, so no guest starts here.
  test do
    system libexec/"test-os"
    ENV["CORDON_HOME"] = testpath
    assert_equal "[]", shell_output("#{bin}/cordon ls --json").strip
    assert_path_exists libexec/"cordon/cordon-init"
  end
end

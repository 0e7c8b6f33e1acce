"""The page's style sheet."""

STYLE = """
body { margin: 0; color: #1f2328; background: #fff; font: 17px/1.55 Georgia, serif; }
main { max-width: 52rem; margin: 0 auto; padding: 1.5rem 1rem 4rem; overflow-wrap: break-word; }
h1, h2, h3, h4, h5, h6, table, summary { font-family: system-ui, sans-serif; line-height: 1.25; }
h1 { font-size: 1.6rem; margin-top: 2.2rem; }
h1.title { font-size: 2.2rem; margin-top: 1rem; }
h2 { font-size: 1.25rem; margin-top: 1.8rem; }
a { color: #2b5d94; }
img { max-width: 100%; }
blockquote { margin-left: 0; padding-left: 1rem; border-left: 3px solid #d0d7de; }
code, pre { font-family: ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace; }
code { font-size: 0.85em; }
pre { margin: 0; padding: 0.6rem 0.8rem; overflow-x: auto; font-size: 13px; line-height: 1.4; }
math[display="block"] { margin: 0.8rem 0; padding: 0.2rem 0; overflow: auto hidden; }
mtd { text-align: left; }
table { border-collapse: collapse; margin: 0.6rem 0.8rem; font-size: 14px; }
th, td { padding: 0.2rem 0.7rem; border-bottom: 1px solid #d0d7de; text-align: left; }
.absent, caption { color: #59636e; }
.box { margin: 1.1rem 0; border: 1px solid #d0d7de; border-radius: 6px; background: #f6f8fa; }
.box summary { padding: 0.4rem 0.8rem; color: #59636e; font-size: 13px; cursor: pointer; }
.output { border-top: 1px solid #d0d7de; border-radius: 0 0 6px 6px; background: #fff; }
.output { overflow-x: auto; }
.output pre:not(.plot), .output:has(tr:nth-child(30)) { max-height: 40rem; overflow-y: auto; }
img.plot { display: block; box-sizing: border-box; padding: 0.6rem 0.8rem; }
pre.plot { line-height: 1.15; }
pre.note { color: #7a5200; background: #fff8e1; white-space: pre-wrap; }
pre.error { color: #a40e26; background: #fff1f0; }
"""

// The page layout of the PDF. Pandoc's output follows it, with the labels of paged.html.j2.
#let serif = ((name: "Libertinus Serif", covers: regex("[^“”‘’—…]")), "Noto Sans CJK SC", "DejaVu Sans", "Noto Emoji")
#let is-chinese = sys.inputs.language == "zh"
#let accent = rgb("#14568c")
#let horizontalrule = line(length: 100%, stroke: 0.5pt + gray)
#let divider() = horizontalrule  // its name in later versions of pandoc

#set document(title: sys.inputs.title)
#set page(
  paper: "a4",
  margin: (x: 2.2cm, y: 2.4cm),
  footer: context if here().page() > 1 { align(center, text(9pt, counter(page).display())) },
)
#set text(
  font: if is-chinese { serif } else { ("Libertinus Serif", ..serif) },
  size: if is-chinese { 10.5pt } else { 11pt },
  lang: sys.inputs.language,
)
#set par(leading: if is-chinese { 0.85em } else { 0.65em })
#set smartquote(enabled: false)
#show link: set text(accent)
#show regex("[!-~]{50}"): it => it + box()  // a line may wrap at an empty box
#show math.equation: it => { show regex("[|∣∥]"): bar => math.class("normal", bar); it }  // the bars of a norm or an absolute value
#show math.equation: set text(font: ("New Computer Modern Math", "Noto Sans CJK SC"))

// The Chinese font has no bold face, so its outlines are thickened.
#let embolden(body) = {
  show regex("[\p{Han}]+"): it => context text(stroke: 0.028em + text.fill, it)
  body
}
#show strong: embolden
#show heading: embolden
#show heading: set block(above: 1.6em, below: 0.9em)

// Whatever is wider than the text shrinks to fit.
#let fit(body) = layout(size => {
  let width = measure(body).width
  if width > size.width { scale(size.width / width * 100%, reflow: true, box(width: width, body)) } else { body }
})
#show math.equation.where(block: true): it => align(center, fit(it))

#show raw: set text(font: ("DejaVu Sans Mono", "Noto Sans CJK SC", "DejaVu Sans", "Noto Emoji"), size: 1.02em)
#show raw.where(block: true): it => {
  set text(6.8pt)
  set par(leading: 0.6em)
  show regex("[^\\w\\s.-]|[\\w.-]{30}"): it => it + box()
  let style = if it.lang == none { (stroke: (left: 1pt + luma(200))) } else { (fill: luma(246)) }
  block(width: 100%, inset: 6pt, ..style, it)
}

#set table(stroke: (x, y) => (top: if y == 0 { 0.8pt } else { 0.3pt + luma(215) }, bottom: 0.8pt), inset: (x: 5pt, y: 4.5pt))
#set table.hline(stroke: 0.5pt)
#set figure(numbering: none)
#show figure: set block(breakable: true)
#show table: it => layout(size => {
  set text(9pt)
  show regex("[!-~]{24}"): it => it + box()
  block(breakable: measure(it, width: size.width).height > 23.5cm, it)  // the text height, less a caption
})

#show <equation>: it => block(width: 100%, inset: (x: 1.4cm), breakable: false, it.body)
#show <equation-number>: it => place(right + horizon, dx: 1.4cm, it.body)
#show <title>: it => { v(6cm); align(center, text(24pt, strong(it))) }
#show <subtitle>: it => align(center, text(15pt, it))
#show <details>: it => { v(3cm); align(center, text(14pt, it)); pagebreak() }
#show <contents>: it => { text(16pt, strong(it)); outline(title: none, depth: 2, indent: 1.5em); pagebreak() }
#show <captioned-figure>: it => block(width: 100%, sticky: true, align(center, it))
#show <image-caption>: it => block(width: 100%, above: 0.8em, below: 1.5em, align(center, box(align(left, text(9pt, it)))))
#show <table-caption>: it => block(width: 100%, sticky: true, above: 1.5em, below: 0.8em, align(center, box(align(left, text(9pt, it)))))
#show <versions>: it => { v(1cm); text(8.5pt, luma(90), it) }

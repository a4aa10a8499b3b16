-- A pandoc filter that writes text as Typst strings. In Typst markup, "--" would be a dash and "- x" a list.
traverse = "topdown"

function Str(element)
  return pandoc.RawInline("typst", '#"' .. element.text:gsub('[\\"]', "\\%0") .. '";')
end

function Image(element)
  return element, false -- its alt text is a string already
end

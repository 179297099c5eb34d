decls:
  # These touch type caches and buffer pools, and sort the keys of maps: their
  # results depend on their arguments alone.
  fmt.Fprintf: false
  encoding/json.Marshal: false
  encoding/json.Unmarshal: false
  encoding/json.Indent: false
  (*encoding/json.Decoder).Decode: false
  (*encoding/json.Decoder).Token: false

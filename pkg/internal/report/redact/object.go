package redact

// Object removes the secrets from a decoded JSON object, in place. It sees which name each value has, and the object
// stays a valid one whatever is hidden.
func (f *Filter) Object(object map[string]any) {
	rewriteStrings("", object, func(name, value string) string {
		if name == opaque || namesCredential(name) && !isPlaceholder(value) {
			return Hidden
		}
		return f.Text(value)
	})
	f.rewriteKeys(object)
}

// opaque is the field of a ConfigMap whose values may be in any format, so that no filter could search them.
const opaque = "binaryData"

// rewriteStrings replaces each string in a decoded JSON value, in place. It tells rewrite the name that the string
// goes by: its field, the variable that it is the value of, or the flag before it.
func rewriteStrings(name string, value any, rewrite func(name, value string) string) any {
	switch value := value.(type) {
	case string:
		return rewrite(name, value)
	case []any:
		args := make([]string, len(value))
		for i, item := range value {
			args[i], _ = item.(string)
			if followsCredentialFlag(args, i) {
				value[i] = rewriteStrings(args[i-1], item, rewrite)
			} else {
				value[i] = rewriteStrings(name, item, rewrite)
			}
		}
	case map[string]any:
		variable, isVariable := value["name"].(string)
		for key, field := range value {
			switch {
			case name == opaque:
				value[key] = rewriteStrings(opaque, field, rewrite)
			case key == "value" && isVariable:
				value[key] = rewriteStrings(variable, field, rewrite)
			default:
				value[key] = rewriteStrings(key, field, rewrite)
			}
		}
	}
	return value
}

// rewriteKeys filters the names of fields, since those of labels and of a ConfigMap's entries are the user's.
func (f *Filter) rewriteKeys(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			f.rewriteKeys(item)
		}
	case map[string]any:
		renamed := map[string]string{}
		for key, field := range value {
			f.rewriteKeys(field)
			if filtered := f.Text(key); filtered != key {
				renamed[key] = filtered
			}
		}
		for key, filtered := range renamed {
			value[filtered] = value[key]
			delete(value, key)
		}
	}
}

package profile

import (
	"fmt"
	"slices"
	"strings"
)

// A value of a list that begins with + or - edits the list that there is. Any other value replaces it.
func isEdit(value string) bool {
	return strings.HasPrefix(value, "+") || strings.HasPrefix(value, "-")
}

func splitCommas(value string) []string  { return SplitList([]string{value}) }
func splitNothing(value string) []string { return []string{value} }

// Override puts other values on top of these. Those that only edit a list keep what they edit.
func (v Values) Override(top Values) {
	lists := map[string]bool{}
	for _, setting := range Settings() {
		lists[setting.Name] = setting.split != nil
	}
	for name, values := range top {
		if lists[name] && Count(values, isEdit) == len(values) {
			values = slices.Concat(v[name], values)
		}
		v[name] = values
	}
}

// edited returns the whole list that the values lead to.
func (a access) edited(spec Spec, values []string) ([]string, error) {
	if a.split == nil {
		return values, nil
	}
	var plain, edits []string
	for _, value := range values {
		// A sign holds for the rest of its value, as in +A=true,B=true.
		sign, items := "", a.split(value)
		if len(items) == 0 {
			plain = append(plain, "")
		}
		for _, item := range items {
			if isEdit(item) {
				sign, item = item[:1], item[1:]
			}
			if sign == "" {
				plain = append(plain, item)
			} else {
				edits = append(edits, sign+item)
			}
		}
	}
	if len(edits) == 0 {
		return values, nil
	}
	if len(plain) > 0 {
		if err := a.apply(&spec, plain); err != nil {
			return nil, err
		}
	}
	list := a.show(spec)
	for _, edit := range edits {
		key, err := a.keyOf(edit)
		if err != nil {
			return nil, err
		}
		if list = slices.DeleteFunc(list, func(item string) bool { return itemKey(item) == key }); edit[0] == '+' {
			list = append(list, edit[1:])
		}
	}
	return append(list, ""), nil
}

func itemKey(item string) string {
	key, _, _ := strings.Cut(item, "=")
	return key
}

// keyOf names the item that an edit is about, spelled as the saved one is.
func (a access) keyOf(edit string) (string, error) {
	if strings.TrimSpace(edit[1:]) == "" {
		return "", fmt.Errorf("nothing follows the %s", edit[:1])
	}
	var alone Spec
	err := a.apply(&alone, []string{edit[1:]})
	// A key is removed without its value.
	if err != nil && edit[0] == '-' && a.apply(&alone, []string{edit[1:] + "=true"}) == nil {
		err = nil
	}
	return itemKey(strings.Join(a.show(alone), "")), err
}

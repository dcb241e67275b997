package config

import (
	"errors"
	"slices"
	"strings"
)

// Edit adds one item to a list, or removes one. On the command line it is +ITEM or -ITEM.
type Edit struct {
	// Flag names the list.
	Flag string
	// Item replaces one that has the same key. Removing a KEY=VALUE takes only the key.
	Item   string
	Remove bool
}

// splitEdits tells the values that replace a list from those that edit it.
func (s Setting) splitEdits(values []string) (plain []string, edits []Edit, err error) {
	if !s.Editable {
		return values, nil, nil
	}
	for _, value := range values {
		// A sign holds for the rest of its value, as in +A=true,B=true.
		sign, items := "", s.Shape.items([]string{value})
		if len(items) == 0 {
			plain = append(plain, "")
		}
		for _, item := range items {
			if item[0] == '+' || item[0] == '-' {
				sign, item = item[:1], item[1:]
			}
			if sign == "" {
				plain = append(plain, item)
				continue
			}
			edit := Edit{Flag: s.Flag, Item: item, Remove: sign == "-"}
			if _, err := s.keysOf(edit); err != nil {
				return nil, nil, err
			}
			edits = append(edits, edit)
		}
	}
	return plain, edits, nil
}

// keysOf names the items that an edit is about, spelled as saved ones are. A range of ports is several.
func (s Setting) keysOf(edit Edit) (keys []string, err error) {
	if strings.TrimSpace(edit.Item) == "" {
		return nil, Invalid(s.Flag, errors.New("nothing follows the + or -"))
	}
	parsed, err := s.parse([]string{edit.Item})
	if withValue, other := s.parse([]string{edit.Item + "=true"}); err != nil && other == nil && edit.Remove {
		parsed, err = withValue, nil
	}
	if err != nil {
		return nil, Invalid(s.Flag, err)
	}
	return showEach(s.itemKey)(s.show(parsed)), nil
}

func (s Setting) itemKey(item string) string {
	if s.key != nil {
		return s.key(item)
	}
	key, _, _ := strings.Cut(item, "=")
	return key
}

// Edited returns the cluster with its Edits carried out. A list that it does not give is taken from saved.
func (c Cluster) Edited(saved Cluster) (Cluster, error) {
	settings := Settings()
	for _, edit := range c.Edits {
		at := slices.IndexFunc(settings, func(setting Setting) bool { return setting.Flag == edit.Flag && setting.Editable })
		if at < 0 {
			return c, Invalid(edit.Flag, errors.New("it is not a list that can be edited"))
		}
		setting := settings[at]
		keys, err := setting.keysOf(edit)
		if err != nil {
			return c, err
		}
		field := setting.in(&c)
		if field.IsNil() {
			field = setting.in(&saved)
		}
		items := slices.DeleteFunc(setting.show(field), func(item string) bool { return slices.Contains(keys, setting.itemKey(item)) })
		if !edit.Remove {
			items = append(items, edit.Item)
		}
		if err := setting.set(&c, items); err != nil {
			return c, err
		}
	}
	c.Edits = nil
	return c, nil
}

package tabular

import (
	"os"
	"path/filepath"
	"testing"
)

func folderOf(t *testing.T, files map[string]string) string {
	root := t.TempDir()
	for name, text := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func tableOf(folder string) Table {
	var tables []Table
	for _, file := range must(OpenAll(folder, Options{})) {
		tables = append(tables, file.Table)
	}
	return Stack(tables...)
}

func TestFoldersSupplyColumns(t *testing.T) {
	root := folderOf(t, map[string]string{
		"day=2024-03-01/shop=NA/part10.csv":                     "y\n2\n",
		"day=2024-03-01/shop=NA/part2.csv":                      "y\n1\n",
		"day=2024-03-01/shop=NA/part3.csv":                      "",
		"day=2024-03-02/old/shop=a%2Fb/000000_0":                "y\n3\n",
		"day=2024-03-03/shop=__HIVE_DEFAULT_PARTITION__/a.json": `[{"y": 4}]`,
		"day=2024-03-04/shop=x/a.csv.gz":                        gzipped("shop,y\nx,5\n"),
		"_temporary/a.csv":                                      "y\n9\n",
		".a.csv.crc":                                            "?",
		"README.txt":                                            "Sales",
		"model.bayes":                                           "p ~ Beta(1, 1)",
	})
	table := tableOf(root)
	const want = "NA|NA|a/b||x / 1|2|3|4|5 / 19783|19783|19784|19785|19786"
	if got := joined(must(spell(table, "$shop", "y", "day"))); got != want || table.Name() != root {
		t.Errorf("%s: got %s", table.Name(), got)
	}
	if got := joined(must(spell(tableOf(root+"/day=2024-03-01/shop=NA/"), "$day"))); got != "2024-03-01|2024-03-01" {
		t.Errorf("below a partition: got %s", got)
	}
}

func TestFoldersThatAreRefused(t *testing.T) {
	_, err := OpenAll(folderOf(t, map[string]string{"_SUCCESS": ""}), Options{})
	wantFault(t, err, "holds no data file")
	_, err = OpenAll(folderOf(t, map[string]string{"a.csv": "y\n1\n", "a.csv.bak": "y\n1\n"}), Options{})
	wantFault(t, err, "a.csv.bak…whether this file")
	_, err = spell(tableOf(folderOf(t, map[string]string{"k=1/a.csv": "x,y\n1,2\n1,?\n"})), "k", "y")
	wantFault(t, err, "a.csv:3:2: column y")
}
